"""Many runs -> when each benchmark's time changed, and why."""
