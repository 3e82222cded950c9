"""The demo's bank: eight domains, in the order in which their tables are built. All data is synthetic."""

from qss.simulator.tables import among, between, filled, rows, table, total, unique

POLICY = """\
domains:
  reference: {owners: [reference-data@example.com]}
  customer: {owners: [customer-data@example.com]}
  transactions: {owners: [payments-data@example.com]}
  lending: {owners: [lending-data@example.com]}
  risk:
    owners: [risk-data@example.com]
    weights: {accuracy: 2}
  aml: {owners: [aml-data@example.com]}
  reporting:
    owners: [reporting@example.com]
    hold_below: 70
    critical: [reporting.regulatory_return]
  marketing: {owners: [marketing-data@example.com]}
"""

CORRUPT_RATES = {
    "reference.fx_rates": "UPDATE reference.fx_rates SET to_eur = 1 / to_eur WHERE currency IN ('JPY', 'KRW')"
}

PROFILED = ("transactions.payments", "transactions.balances", "reporting.liquidity")
"""The tables whose teams run `qss profile` every night. Each is built from the one before it."""
AMOUNTS_IN_CENTS = {"transactions.payments": "UPDATE transactions.payments SET amount = 100 * amount"}
"""A fault that passes every check."""


def ordinary_night(number: int) -> dict[str, str]:
    """What makes one good night's payments differ from another's: they are up to 5% smaller or larger."""
    percent = 95 + number * 7 % 11
    return {"transactions.payments": f"UPDATE transactions.payments SET amount = amount * {percent} // 100"}


_CURRENCY = "['EUR', 'USD', 'GBP', 'CHF', 'JPY', 'KRW']"
_TO_EUR = "[1, 0.92, 1.17, 1.05, 0.0062, 0.00067]"

TABLES = [
    table(
        "reference.currencies",
        f"SELECT unnest({_CURRENCY}) AS currency, unnest([1, 1, 1, 1, 160, 1500]) AS typical_units",
        unique("currency"),
        rows(6),
    ),
    table(
        "reference.fx_rates",
        f"SELECT unnest({_CURRENCY}) AS currency, unnest({_TO_EUR})::DOUBLE AS to_eur",
        unique("currency"),
        filled("to_eur"),
        between("to_eur", 0.0001, 5, gating=True),
    ),
    table(
        "reference.countries",
        "SELECT unnest(['DE', 'FR', 'GB', 'JP', 'KR', 'US']) AS country, unnest([1, 1, 2, 1, 2, 3]) AS risk_band",
        unique("country"),
        between("risk_band", 1, 5),
    ),
    table(
        "reference.products",
        "SELECT unnest(['current', 'savings', 'card']) AS product, unnest([0, 2, 18]) AS rate_percent",
        unique("product"),
    ),
    table(
        "customer.customers",
        """SELECT i AS customer_id, ['DE', 'FR', 'GB', 'JP', 'KR', 'US'][1 + i % 6] AS country, 18 + i * 7 % 60 AS age
           FROM range(600) t(i)""",
        unique("customer_id"),
        filled("country"),
        between("age", 18, 120),
    ),
    table(
        "customer.kyc_reviews",
        "SELECT customer_id, if(customer_id % 17 = 0, 'pending', 'cleared') AS outcome FROM customer.customers",
        unique("customer_id"),
        among("outcome", "pending", "cleared"),
    ),
    table(
        "customer.consents",
        "SELECT customer_id, customer_id % 3 > 0 AS may_contact FROM customer.customers",
        filled("may_contact"),
    ),
    table(
        "customer.accounts",
        f"""SELECT customer_id * 2 + i AS account_id, customer_id, {_CURRENCY}[1 + (customer_id + i) % 6] AS currency,
                   ['current', 'savings', 'card'][1 + customer_id // 7 % 3] AS product
            FROM customer.customers, range(2) t(i)""",
        unique("account_id"),
        filled("currency"),
    ),
    table(
        "customer.profiles",
        """SELECT * FROM customer.customers
           JOIN customer.kyc_reviews USING (customer_id) JOIN reference.countries USING (country)""",
        unique("customer_id"),
        rows(600),
    ),
    table(
        "transactions.payments",
        """SELECT account_id * 10 + i AS payment_id, account_id, currency, i AS day,
                  (20 + (account_id * 37 + i * 101) % 900) * typical_units AS amount
           FROM customer.accounts JOIN reference.currencies USING (currency), range(10) t(i)""",
        unique("payment_id"),
        between("amount", 0),
        rows(10_000),
    ),
    table(
        "transactions.card_spend",
        """SELECT payment_id, customer_id, day
           FROM transactions.payments JOIN customer.accounts USING (account_id) WHERE product = 'card'""",
        unique("payment_id"),
        filled("customer_id"),
    ),
    table(
        "transactions.balances",
        "SELECT account_id, currency, sum(amount)::DOUBLE AS balance FROM transactions.payments GROUP BY ALL",
        unique("account_id"),
        filled("balance"),
    ),
    table(
        "transactions.daily_volume",
        "SELECT day, count(*) AS payments FROM transactions.payments GROUP BY ALL",
        between("payments", 1),
    ),
    table(
        "lending.loans",
        """SELECT account_id AS loan_id, customer_id, currency,
                  (5000 + account_id * 53 % 40000) * typical_units AS principal
           FROM customer.accounts JOIN reference.currencies USING (currency) WHERE account_id % 5 < 2""",
        unique("loan_id"),
        between("principal", 0),
    ),
    table(
        "lending.collateral",
        "SELECT loan_id, 0.2 + loan_id % 7 / 10 AS cover FROM lending.loans",
        between("cover", 0, 1),
    ),
    table(
        "lending.arrears",
        "SELECT loan_id, if(loan_id % 23 = 0, 45, 0) AS days_late FROM lending.loans",
        between("days_late", 0, 365),
    ),
    table(
        "risk.exposure",
        """SELECT customer_id, sum(principal * to_eur * (1 - cover)) AS exposure_eur
           FROM lending.loans JOIN lending.collateral USING (loan_id) JOIN reference.fx_rates USING (currency)
           GROUP BY ALL""",
        unique("customer_id"),
        filled("exposure_eur"),
        total("exposure_eur", 1e6, 2e7),
    ),
    table(
        "risk.default_rates",
        """SELECT customer_id, max(if(days_late > 30, 0.4, 0.02))::DOUBLE AS default_rate
           FROM lending.arrears JOIN lending.loans USING (loan_id) GROUP BY ALL""",
        between("default_rate", 0, 1),
    ),
    table(
        "risk.expected_loss",
        """SELECT customer_id, exposure_eur * default_rate AS loss_eur
           FROM risk.exposure JOIN risk.default_rates USING (customer_id)""",
        unique("customer_id"),
        between("loss_eur", 0),
    ),
    table(
        "risk.country_exposure",
        """SELECT country, sum(exposure_eur) AS exposure_eur
           FROM risk.exposure JOIN customer.profiles USING (customer_id) GROUP BY ALL""",
        unique("country"),
        filled("exposure_eur"),
    ),
    table(
        "aml.watchlist",
        "SELECT customer_id FROM customer.profiles WHERE risk_band > 2 AND outcome = 'pending'",
        unique("customer_id"),
    ),
    table(
        "aml.screening",
        """SELECT customer_id, risk_band, coalesce(exposure_eur, 0) > 30000 AS large_exposure
           FROM customer.profiles LEFT JOIN risk.exposure USING (customer_id)""",
        unique("customer_id"),
        filled("large_exposure"),
        rows(600),
    ),
    table(
        "aml.customer_risk",
        """SELECT customer_id,
                  risk_band + 3 * large_exposure::INT + 3 * (customer_id IN (FROM aml.watchlist))::INT AS score
           FROM aml.screening""",
        unique("customer_id"),
        between("score", 1, 10),
    ),
    table("aml.cases", "SELECT customer_id, score FROM aml.customer_risk WHERE score >= 4", unique("customer_id")),
    table(
        "reporting.liquidity",
        "SELECT currency, sum(balance) AS balance FROM transactions.balances GROUP BY ALL",
        unique("currency"),
    ),
    table(
        "reporting.regulatory_return",
        "SELECT count(*) AS open_cases, (SELECT count(*) FROM reporting.liquidity) AS currencies FROM aml.cases",
        filled("open_cases"),
    ),
    table(
        "reporting.capital",
        "SELECT sum(loss_eur) AS provisions_eur FROM risk.expected_loss",
        filled("provisions_eur"),
    ),
    table("reporting.board_pack", "SELECT * FROM reporting.capital, risk.country_exposure"),
    table(
        "marketing.segments",
        "SELECT customer_id, count(*) AS purchases FROM transactions.card_spend GROUP BY ALL",
        unique("customer_id"),
    ),
    table(
        "marketing.product_uptake",
        """SELECT product, count(*) AS accounts
           FROM customer.accounts JOIN reference.products USING (product) GROUP BY ALL""",
    ),
    table(
        "marketing.campaign_targets",
        "SELECT customer_id FROM marketing.segments JOIN customer.consents USING (customer_id) WHERE may_contact",
        unique("customer_id"),
    ),
]
