"""Paper accounts: the backtest's engine, a day at a time, with its state in the database.

A step (`stepping`) joins new prices to the stored ones (`feeds`), finds the days that are ready
(`intake`, `timetable`, `holds`), and trades and stores them (`posting`, `corrections`). `health`
and `statement` read an account, `controls` and `rewinding` change it, and `verification` checks it.

An account's *terms* are the settings, status and model version in force from a given day. Its
*frozen days* are the aligned prices that it has used, which no later revision changes. Its *book*
is the cash, positions and pending orders at its last close.
"""
