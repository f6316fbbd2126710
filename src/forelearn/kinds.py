"""The built-in plug-ins by name. They are strings so that each job imports only its own."""

KINDS = {
    "process": {
        "iid": "forelearn.processes.periodic:Iid",
        "periodic": "forelearn.processes.periodic:Periodic",
        "linear": "forelearn.processes.linear:Linear",
        "markov": "forelearn.processes.markov:Markov",
        "markov_published": "forelearn.processes.markov:PublishedMarkov",
    },
    "sampling": {
        "homogeneous": "forelearn.processes.sampling:Homogeneous",
        "poisson": "forelearn.processes.sampling:Poisson",
    },
    "embedding": {
        "none": "forelearn.embeddings.none:NoTime",
        "fourier": "forelearn.embeddings.fourier:Fourier",
        "monomial": "forelearn.embeddings.monomial:Monomial",
    },
    "learner": {
        "mlp": "forelearn.learners.mlp:Mlp",
        "online_mlp": "forelearn.learners.mlp:OnlineMlp",
        "gbt": "forelearn.learners.gbt:BoostedTrees",
        "cart": "forelearn.learners.trees:Cart",
        "forest": "forelearn.learners.trees:Forest",
    },
    "weighting": {
        "uniform": "forelearn.weightings:Uniform",
        "discounted": "forelearn.weightings:Discounted",
        "window": "forelearn.weightings:Window",
    },
    "agent": {},
}
