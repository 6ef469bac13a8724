"""Models that improve on what extraction wrote: what they are sent, how they are reached, and what is believed."""
