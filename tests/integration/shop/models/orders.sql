select payments.*, currencies.name as currency_name
from {{ ref("clean_payments") }} as payments
left join {{ ref("currencies") }} as currencies on currencies.code = payments.currency
