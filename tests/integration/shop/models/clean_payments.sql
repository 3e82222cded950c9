{{ config(materialized="ephemeral") }}
select id, currency, amount from {{ source("billing", "payments") }}
