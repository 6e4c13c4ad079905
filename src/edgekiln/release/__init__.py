"""What may ship: scoring, the gate and the choice of champion."""
