"""The processes that run beside the API: the Celery worker and the Kafka consumer."""
