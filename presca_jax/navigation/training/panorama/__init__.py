"""The paper's recipe: the panorama network, trained by explaining."""
