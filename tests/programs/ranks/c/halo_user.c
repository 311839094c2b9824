double HALO_exchange(double);

double exchange_twice_from_c(double value) { return HALO_exchange(HALO_exchange(value)); }
