"""The network, as plain torch modules. They define the model: edit one, and the results change.

``network.py`` is the paper's Figure 1, and the place to start. Tensors lead with an axis of
members, since the networks of an ensemble run side by side. Shapes are written with these letters:

    M members    B rows    T tokens    D width of a token    F features    K outputs
"""
