// The multivariate probit for stages and measurements, or its copula under another link.
//
// A person's residuals are L * z, with z independent standard normals. Trait by trait, for all
// people at once, each z is placed inside the interval that the score and the earlier z allow.
// A measurement fixes its z, a blank leaves it free, and a person's last score needs none.
functions {
  #include links.stanfunctions
  #include probit.stanfunctions
}
data {
  int N;
  int D;
  int P;
  int Q;
  array[D] matrix[N, P] x; // each trait's predictors of the mean, centred and scaled
  array[D] matrix[N, Q] w; // and of the log sd
  int<lower=0, upper=2> link; // of the staged traits: probit, logit or cloglog
  real<lower=0> link_sd;
  
  // The free vector holds each trait's anchor, gaps, coef and scale, then the correlations.
  int n_margin;
  array[D] int cuts_at;
  array[D] int n_cuts;
  array[D] int anchor;
  vector[n_margin] knee; // a gap's free value is like its log below this, and linear above
  array[D, P] int coef_at; // padded with n_free + 1, whose value is 0
  array[D, Q] int scale_at;
  
  // Its whitening by a point estimate has a dense block, then a diagonal one.
  int n_dense;
  vector[n_margin + choose(D, 2)] centre;
  matrix[n_dense, n_dense] whitener;
  vector[n_margin + choose(D, 2) - n_dense] spread;
  
  // Each trait's scored cells, padded to N. Those with two ends come first, and those that need
  // a z are in one run.
  array[D] int measured;
  array[D] int n_cells;
  array[D] int n_closed;
  array[D] int first_placed;
  array[D] int n_placed;
  array[D] int n_blank; // blanks that have a score after them
  array[D, N] int person;
  array[D] vector[N] value; // a measurement; for a stage, -1 if mirrored, else 1
  array[D, N] int upper_cut; // after mirroring
  array[D, N] int lower_cut;
  array[D, N] int slot; // each person's place in (0, the cells' z, the blanks' z)
  
  // A trait's latent variance V is 1 plus that of its mean. Its prior is divided by a power of V.
  array[D] matrix[P, P] x_spread;
  array[D] real variance_power;
  array[D] int on_shares; // uniform shares, or else the next two priors
  real<lower=0> prior_threshold;
  real<lower=0> prior_gap;
  real<lower=0> prior_lkj;
  int each_uniform; // the correlations are those of an inverse Wishart on D + 1 df
  int n_normal;
  array[n_normal] int normal_at; // every coef and scale
  vector<lower=0>[n_normal] prior_sd;
  
  // The correlations' Fisher transforms scatter about a multiple of `pattern`, as Student's t.
  int by_factor;
  vector[choose(D, 2)] pattern;
  real<lower=0> factor_df;
  real<lower=0> factor_scale;
}
transformed data {
  int n_pairs = choose(D, 2);
  int n_free = n_margin + n_pairs;
  vector[n_pairs] partial_shape = lkj_shapes(D, prior_lkj);
  array[D] matrix[max(n_cuts), max(n_cuts) - 1] sums;
  array[D] int scaled;
  array[n_pairs] int pair_at; // in a matrix that is read column by column
  for (a in 1 : D - 1) {
    for (b in a + 1 : D) {
      pair_at[n_pairs - choose(D - a + 1, 2) + b - a] = (a - 1) * D + b;
    }
  }
  for (d in 1 : D) {
    sums[d] = gap_sums(max(n_cuts), anchor[d]);
    scaled[d] = Q > 0 && min(scale_at[d]) <= n_free;
  }
}
parameters {
  vector[n_free] white;
  vector[sum(n_placed) + sum(n_blank)] position;
}
model {
  // Long vectors are filled by ranges, never appended to or read one element at a time, so that
  // stanc keeps each as one autodiff node. Priors are written out, which compiles much faster.
  vector[n_free + 1] free = rep_vector(0, n_free + 1);
  free[1 : n_dense] = centre[1 : n_dense] + whitener * white[1 : n_dense];
  free[n_dense + 1 : n_free] = centre[n_dense + 1 : n_free]
                               + spread .* white[n_dense + 1 : n_free];
  vector[n_pairs] partial = free[n_margin + 1 : n_free];
  matrix[D, D] L = cholesky_factor_corr_constrain(partial, D);
  
  target += -0.5 * dot_self(free[normal_at] .* inv(prior_sd));
  target += -2 * dot_product(partial_shape, log(cosh(partial)));
  target += -0.5 * dot_self(position);
  if (each_uniform) {
    target += -(D + 1)
              * (2 * sum(log(diagonal(L)))
                 + sum(log(diagonal(chol2inv(L)))) / 2);
  }
  if (by_factor) {
    vector[n_pairs] corr = to_vector(multiply_lower_tri_self_transpose(L))[pair_at];
    vector[n_pairs] fisher = atanh(corr);
    real strength = dot_product(pattern, fisher) / n_pairs;
    vector[n_pairs] misfit = square(fisher - strength * pattern)
                             * inv(factor_df * square(factor_scale));
    target += -(factor_df + 1) / 2 * sum(log1p(misfit))
              - 2 * log(cosh(strength));
    target += -sum(log1m(square(corr))); // Jacobian
  }
  
  matrix[N, D - 1] z = rep_matrix(0.0, N, D - 1);
  int used = 0; // positions so far
  for (d in 1 : D) {
    int at = cuts_at[d];
    int K = n_cuts[d];
    vector[K - 1] free_gap = free[at + 1 : at + K - 1];
    vector[K - 1] gap = knee[at + 1 : at + K - 1] .* log1p_exp(free_gap);
    vector[K] threshold = sum(free[at : at])
                          + sums[d, 1 : K, 1 : K - 1] * gap;
    vector[P] coef = free[coef_at[d]];
    real latent_variance = 1 + dot_product(coef, x_spread[d] * coef);
    target += -variance_power[d] * log(latent_variance);
    if (on_shares[d]) {
      target += -0.5 * dot_self(threshold) / latent_variance;
    } else {
      target += -0.5 * square(sum(threshold) / (K * prior_threshold));
      target += -sum(log1p(square(gap * inv(prior_gap)))); // half-Cauchy
    }
    target += -sum(log1p_exp(-free_gap)); // Jacobian
    
    // On the scale of this trait's z, a cut lies at cut * stretch - location.
    int n = n_cells[d];
    array[n] int who = person[d, 1 : n];
    real unit = 1 / sum(L[d, d : d]);
    vector[K] cut = threshold * unit;
    vector[N] predicted = x[d] * (coef * unit);
    vector[n] location = predicted[who];
    vector[n] log_stretch;
    vector[n] stretch;
    if (scaled[d]) {
      vector[N] log_sd = w[d] * free[scale_at[d]];
      log_stretch = -log_sd[who];
      stretch = exp(log_stretch);
      location = location .* stretch;
    }
    vector[d - 1] loading = L[d, 1 : d - 1]' * unit;
    if (d > 1) {
      vector[N] explained = z[ : , 1 : d - 1] * loading;
      location += explained[who];
    }
    
    int known = measured[d] ? n : n_placed[d];
    int n_slots = 1 + known + n_blank[d];
    vector[n_slots] slots = rep_vector(0, n_slots);
    if (measured[d]) {
      vector[n] own = (value[d, 1 : n] * unit + sum(cut)) .* stretch
                      - location;
      target += sum(log_stretch) + n * log(unit) - 0.5 * dot_self(own);
      slots[2 : n + 1] = own;
    } else {
      int m = n_closed[d];
      vector[n] upper_end = cut[upper_cut[d, 1 : n]];
      vector[m] lower_end = cut[lower_cut[d, 1 : m]];
      if (scaled[d]) {
        upper_end = upper_end .* stretch;
        lower_end = lower_end .* stretch[1 : m];
      }
      if (link > 0) {
        // Each end is moved to where its normal score lies.
        vector[n] middle = predicted[who];
        if (scaled[d]) {
          middle = middle .* stretch;
        }
        vector[n + m] ends = rep_vector(0, n + m);
        ends[1 : n] = upper_end - middle;
        ends[n + 1 : n + m] = lower_end - middle[1 : m];
        vector[n + m] scores;
        if (link == 1) {
          scores = logit_to_normal(ends * (link_sd / unit));
        } else {
          scores = cloglog_to_normal(ends * (link_sd / unit));
        }
        upper_end = middle + unit * scores[1 : n];
        lower_end = middle[1 : m] + unit * scores[n + 1 : n + m];
      }
      vector[n] below = rep_vector(0, n);
      below[1 : m] = Phi(value[d, 1 : m] .* (lower_end - location[1 : m]));
      vector[n] mass = Phi(value[d, 1 : n] .* (upper_end - location)) - below;
      target += sum(log(mass));
      
      int from = first_placed[d];
      int to = from + known - 1;
      slots[2 : known + 1] = value[d, from : to]
                             .* place(position[used + 1 : used + known],
                                      below[from : to], mass[from : to]);
      used += known;
    }
    if (d < D) {
      slots[known + 2 : n_slots] = position[used + 1 : used + n_blank[d]];
      z[ : , d] = slots[slot[d]];
      used += n_blank[d];
    }
  }
}
