select currency, sum(amount) as total from {{ ref("orders") }} group by currency
