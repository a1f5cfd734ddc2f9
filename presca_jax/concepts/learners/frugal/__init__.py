"""The frugal learner: a posterior over simple visual rules, narrowed by chosen questions."""
