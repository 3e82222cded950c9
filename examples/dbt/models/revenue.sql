select country, sum(amount) as total from {{ ref('orders') }} group by country
