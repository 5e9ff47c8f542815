"""Checks a stored run from its files alone, without trusting the code that wrote them."""
