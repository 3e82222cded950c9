"""The rule for numbers. `expecting.py` puts its parts together, for one measure of a new batch.

1. Choose the earlier values to learn from (`track`, `quiet`), and take their logarithms (`scales`).
2. Forecast the new value from their level, trend and season (`forecasting`, `seasons`).
3. Draw a band around the forecast. It holds every change that is too small to matter (`scales`), that the measure's
   past errors allow (`reach`), or that is chance in a batch of this size (`noise`).
4. Correct the band for columns that move together (`twins`), for ids and dates (`counters`), and for values
   that are never right (`plain_faults`).
5. A value outside the band is an outlier, unless it is near an earlier normal one (`precedents`, `months`).

Missing data is judged apart, in `outages`, and so are rows that do not follow their input's, in `inputs`.
`comparison` holds what all measures of a batch share.

Arrays have an entry for each batch of the history, oldest first. Those that say so have the new batch too, last.
"""
