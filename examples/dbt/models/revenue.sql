{{ config(materialized='incremental') }}

select id, amount * 0.97 as net from {{ ref('orders') }}
{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
