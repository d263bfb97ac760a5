"""An SO-101 for rehearsal: STS3215 servos on a pseudo-terminal, whose joints are the MuJoCo arm."""
