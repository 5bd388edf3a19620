# The hosts to scrape. Prometheus notices changes by itself.
# An exporter on another host needs --web.listen-address=:10120.
- targets:
    - 127.0.0.1:10120
