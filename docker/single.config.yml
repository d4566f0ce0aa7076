server:
  bind: {host: 0.0.0.0, port: 5000}
soilscape:
  data_dir: /data
