"""One staged trait with group effects, by quadrature or by stan/ordinal.stan."""
