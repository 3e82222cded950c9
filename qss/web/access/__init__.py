"""Who the visitor is: tokens, single sign-on, and the forms that wait while they sign in."""
