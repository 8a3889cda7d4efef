// One staged trait with group effects, under any link. Its priors are those of traits.stan, for the
// parameters over the sd of all that the predictors leave unexplained: the residual and the groups.
functions {
  #include group_effects.stanfunctions
  #include probit.stanfunctions
}
data {
  int<lower=0, upper=2> link; // probit, logit or cloglog
  real<lower=0> link_sd; // the unit of the parameters
  
  // Distinct rows, sorted so that those in one interval are together.
  int<lower=1> N;
  int<lower=1> K; // thresholds
  int<lower=K> P; // theta is the anchor, the log gaps, then the coefficients
  int<lower=1, upper=K> anchor;
  matrix[N, P - K] x;
  vector<lower=0>[N] freq;
  
  // The intervals, by the thresholds at their ends. 0 and K + 1 are open ends.
  int<lower=1> B;
  array[B] int<lower=1> n_rows;
  array[B] int<lower=0, upper=K> lower_cut;
  array[B] int<lower=1, upper=K + 1> upper_cut;
  
  matrix[P - K, P - K] x_spread;
  real variance_power;
  int<lower=0, upper=1> on_shares;
  real<lower=0> prior_threshold;
  real<lower=0> prior_gap;
  vector<lower=0>[P - K] prior_sd;
  
  #include group_data.inc
  
  // The posterior's mode and a square root of its covariance. They affect only the speed.
  vector[P + F + sum(n_levels)] centre;
  matrix[P + F, P + F] whitener;
  vector[sum(n_levels)] spread;
}
transformed data {
  int L = sum(n_levels);
  matrix[K, K - 1] sums = gap_sums(K, anchor);
}
parameters {
  vector[P + F + L] white;
}
model {
  vector[P + F] free = head(centre, P + F) + whitener * head(white, P + F);
  vector[P + L] theta = with_group_effects_lp(free,
                          fma(spread, tail(white, L), tail(centre, L)),
                          n_levels, sd_prior, sd_unit, lift, information,
                          pull, coupling, order, cross, cross_column,
                          cross_start);
  vector[K - 1] gap = exp(theta[2 : K]);
  vector[K] threshold = theta[1] + sums * gap;
  vector[P - K] coef = theta[K + 1 : P];
  
  real unexplained = 1 + dot_self(sd_unit .* sinh(tail(free, F))); // a variance
  real latent_variance = unexplained + dot_product(coef, x_spread * coef);
  target += -variance_power * log(latent_variance / unexplained);
  target += -0.5 * dot_self(coef ./ prior_sd) / unexplained;
  if (on_shares) {
    target += -0.5 * dot_self(threshold) / latent_variance;
  } else {
    target += -0.5 * square(mean(threshold) / prior_threshold) / unexplained;
    target += -sum(log1p(square(gap / prior_gap) / unexplained)); // half-Cauchy
  }
  target += sum(theta[2 : K]) - 0.5 * P * log(unexplained); // Jacobians
  
  vector[L] effects = link_sd * tail(theta, L);
  vector[N] latent = x * (link_sd * coef);
  for (f in 1 : F) {
    latent += effects[level[f]];
  }
  int first = 1;
  for (b in 1 : B) {
    int last = first + n_rows[b] - 1;
    int open_below = lower_cut[b] == 0;
    int open_above = upper_cut[b] > K;
    real low = link_sd * threshold[max(lower_cut[b], 1)];
    real high = link_sd * threshold[min(upper_cut[b], K)];
    vector[n_rows[b]] here = latent[first : last];
    vector[n_rows[b]] people = freq[first : last];
    if (link == 0) {
      // Phi is exact only in its lower tail, so each interval is mirrored into that.
      if (open_below || open_above) {
        target += dot_product(people,
                              log(
                                  Phi(
                                      (open_below - open_above)
                                      * ((open_below ? high : low) - here))));
      } else {
        vector[n_rows[b]] middle = -abs((low + high) / 2 - here);
        real half = (high - low) / 2;
        target += dot_product(people,
                              log(Phi(middle + half) - Phi(middle - half)));
      }
    } else if (link == 1) {
      // F(high) - F(low) = F(high) * (1 - F(low)) * (1 - exp(low - high))
      if (!open_above) {
        target += -dot_product(people, log1p_exp(here - high));
      }
      if (!open_below) {
        target += -dot_product(people, log1p_exp(low - here));
      }
      if (!open_below && !open_above) {
        target += sum(people) * log1m_exp(low - high);
      }
    } else {
      // To reach the interval, and then to stop within it.
      if (!open_below) {
        target += -dot_product(people, exp(low - here));
      }
      if (!open_above) {
        real log_hazard = open_below ? high : log_diff_exp(high, low);
        target += dot_product(people,
                              log1m_exp(-exp(fmin(log_hazard - here, 6))));
      }
    }
    first = last + 1;
  }
}
