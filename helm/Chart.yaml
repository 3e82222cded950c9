apiVersion: v2
name: qss
description: The Quality Scoring Service, on your own PostgreSQL and Redis
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"
