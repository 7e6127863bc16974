"""Records a JAX function by writing out its jaxpr."""
