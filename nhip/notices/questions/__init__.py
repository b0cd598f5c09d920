"""A question on a notice or a post, and its answers: one for each learner."""
