"""`newstune benchmark`: numerical checks and throughput measurements for one machine."""
