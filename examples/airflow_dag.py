"""Wait until the report's inputs can be trusted, build it, and ask once more before it is published."""

from airflow.sdk import DAG, task

from ge_actions.airflow import QualityGateOperator, QualityGateSensor

with DAG("report", schedule="@daily"):

    @task
    def build() -> None:
        print("building the report")

    @task
    def publish() -> None:
        print("publishing the report")

    inputs = QualityGateSensor(task_id="inputs", inputs_of="reporting.report", poke_interval=5, timeout=6 * 3600)
    output = QualityGateOperator(task_id="output", datasets="reporting.report")
    inputs >> build() >> output >> publish()
