select id, country, amount from {{ ref('payments') }}
