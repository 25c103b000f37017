"""What is asked after an ANOVA: its means, their contrasts and orders, and the variance explained.

The means of a term's `cells` are linear in the fixed coefficients, which given the g's are Student
t (`conditional`). Their `marginal` posterior is a mixture of these over g's and models. Tests hold
the full `model`: a `one_way` design has exact rules, and any other is `factorial`.
"""
