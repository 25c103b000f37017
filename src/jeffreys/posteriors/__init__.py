"""The forms a posterior takes, and the estimate under a loss."""
