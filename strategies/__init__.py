"""Forecasts in, orders and P&L out."""
