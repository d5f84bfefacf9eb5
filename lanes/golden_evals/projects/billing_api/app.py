import os

import psycopg
from flask import Flask

app = Flask(__name__)


@app.get("/invoices")
def invoices() -> list[int]:
    limit = int(os.environ.get("PAGE_SIZE", "50"))
    with psycopg.connect(os.environ["DATABASE_URL"]) as database:
        return [number for (number,) in database.execute("select id from invoices where not paid limit %s", [limit])]
