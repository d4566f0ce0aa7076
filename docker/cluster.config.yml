server:
  bind: {host: 0.0.0.0, port: 5000}
soilscape:
  data_dir: /data
  # The password comes from PGPASSWORD.
  database: postgresql+psycopg://soilscape@database:5432/soilscape
  cluster:
    scheduler: tls://scheduler:8786
    ca_file: /certificates/ca.pem
    certificate: /certificates/member.pem
    key: /certificates/member.key
