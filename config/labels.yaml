# How labels read in figures and summaries. Any other is shown with spaces for its underscores.
labels:
  mlp: MLP
  mlp_8_8: MLP (8, 8)
  mlp_64_64: MLP (64, 64)
  online_mlp: online MLP
  cnn: CNN
  ftl + none: FTL
  replay_sgd + none: online SGD
  bgd + none: Bayesian gradient descent
  default + none: forelearn's default
  gbt: boosted trees
  cart: CART
  one_pass: one-pass
  one_pass + none: one-pass
  adaptive + none: adaptive
  last_window + none: MLP, last window
  recency + none: MLP, recency weights
  fine_tuned + none: MLP with fine-tuning
  gbt + raw_time: boosted trees + raw time
  gi + none: Gradient Interpolation
  performative + none: performative
  erm + none: ERM
  repeated_erm + none: repeated ERM
  recent_cart + none: recent CART
  fourier: Fourier
  iid: IID
  markov: Markov
  markov_published: Markov (published)
  poisson: Poisson
  periodic_23_7: periodic 23.7

# Curves that keep one colour across figures. The others get the colours least like those in use.
colours:
  mlp + fourier: "#0072B2"
  mlp + none: "#E69F00"
  mlp + monomial: "#CC79A7"
  online_mlp + fourier: "#332288"
  gbt + fourier: "#009E73"
  auto + auto: "#D55E00"
