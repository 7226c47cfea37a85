scales: {}
