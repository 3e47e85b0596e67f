import os

from hypothesis import settings

# With curl_cffi, yfinance would open sockets that Python cannot see.
os.environ["YF_DISABLE_CURL_CFFI"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
