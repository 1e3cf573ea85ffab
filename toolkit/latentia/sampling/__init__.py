"""What the samplers of both engines share: running chains, and judging them."""
