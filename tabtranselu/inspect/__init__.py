"""Look inside a fitted model: embeddings, attention, importance and the learning curve.

The examples in this package use this model:

>>> from sklearn.datasets import load_iris
>>> from tabtranselu import TabTranSELUClassifier
>>> X, y = load_iris(return_X_y=True, as_frame=True)
>>> X["site"] = ["north", "south"] * 75
>>> model = TabTranSELUClassifier(encoder=True, epochs=10, random_state=0).fit(X, y)
"""
