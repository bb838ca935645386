# Revenue by country: joins customers in CSV with orders in JSON Lines, then adds up.
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: join
spec:
  claimName: data
  input:
    paths: [data/customers.csv]
    format: csv
  moreInputs:
    - paths: [data/orders.jsonl]
      format: jsonl
  files:
    job.py: |
      CUSTOMER, ORDER = 0, 1  # sorted, so a customer comes before the orders

      def by_customer(path, row):
          if path.endswith(".csv"):
              yield int(row["id"]), (CUSTOMER, row["country"])
          else:
              yield row["customer"], (ORDER, row["cents"])

      def join(customer, rows):
          country = "unknown"
          for kind, value in rows:
              if kind == CUSTOMER:
                  country = value
              else:
                  yield country, value
  steps:
    - mapper: job:by_customer
      reducer: job:join
      sortValues: true
    - reducer: sum
  output:
    path: out/join
