# What pygeoapi needs where config.yml is silent. The defaults of the `soilscape` section are in settings.py.
server:
  bind: {host: 127.0.0.1, port: 5000}
  encoding: utf-8
  languages: [en-US]
logging:
  level: INFO
metadata:
  identification:
    title: Soilscape
    description: Soil samples in, validated maps with uncertainty out, through OGC API - Processes.
    keywords: [digital soil mapping, geostatistics, machine learning]
    url: ""
  license: {}
  provider: {}
  contact: {}
