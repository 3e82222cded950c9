select distinct country from {{ ref('orders') }}
