"""The estimators' parameters and attributes, as ``help()`` shows them for both."""

REFERENCE = """
    The defaults are the recipe ``"compact"``; ``paper()`` and ``from_recipe()`` give the others.

    Parameters
    ----------
    tokens : "views" or "sinusoid"
        How a value becomes a token: several summed views of it, or the paper's Equation 1.
    width : int
        The size of a token.
    heads : int
        Attention heads. They share ``width`` between them, so they must divide it.
    full_heads : bool
        Give every head the full ``width`` instead, as TensorFlow's Transformer tutorial does.
    feed_forward : int
        Hidden units of each feed-forward layer.
    activation : "selu" or "relu"
        In the feed-forward layers.
    norm : "selu" or "layer_norm"
        After each residual sum.
    column_embeddings : bool
        Add a learned embedding of its column to each token.
    embedding_gain : float
        Multiplies the embeddings of categories and columns.
    encoder : bool
        Pass the tokens through an encoder layer. Without it and the decoder, they go straight
        into the head.
    decoder : bool
        Follow the encoder layer with a decoder layer.
    neighbours : int
        Attention across rows: the training rows that each new row reads, to correct the head's
        answer. The model then stores its training rows, if that helps on held-out ones. 0 for none.
    most_tokens : int
        With more columns than this, the weaker ones share an eighth of the tokens. 0 for no limit.
    pooling : "flatten" or "mean"
        How the tokens enter the head.
    head_layers : sequence of int
        The sizes of the head's hidden layers. Empty for the paper's single dense layer.
    head_copies : int
        Heads on each member's Transformer, each trained on its own loss.
    dropout : float
        After each hidden layer of the head.
    layer_dropout : float
        In the Transformer: on the tokens, the attention's weights and the feed-forwards' outputs.
    residual_gain : float
        The initial scale of each residual branch.
    noise : float
        The standard deviation of noise on numbers in training; for "views", on their quantiles.
    scaling : "none", "standard", "quantile" or "normal"
        For "sinusoid": how numbers are scaled first.
    waves : "sine" or "sine_cosine"
        For "sinusoid": sines alone, as the paper prints them, or alternating with cosines.
    base : float
        For "sinusoid": the base of the wavelengths.
    bins : sequence of int
        For "views": the quantile bins of each piecewise-linear curve.
    exact_values : bool
        For "views": embed a number's frequent values, where the target jumps between them.
    shrinkage : float
        For "views": a category or exact value seen n times counts for n / (n + shrinkage).
    periodic_scale : float
        For "views": the spread of the cosines' first frequencies, in half-turns over a column's
        range. 0 for no cosines.
    members : int
        Networks trained side by side, each on its own fold. Time grows with them.
    member_average : "probabilities" or "logits"
        What a classifier averages over its members.
    validation_fraction : float
        The share of rows that each member holds out, up to 0.5. 0 for no early stopping.
    patience : int
        Epochs without progress before stopping. It grows by a quarter of the epochs that made
        progress, and doubles where an epoch has under 64 steps.
    epochs : int or "auto"
        The most to train. "auto" is 50, or 15 without early stopping. Where an epoch has under 16
        steps, "auto" and ``patience`` stretch to match.
    batch_size : int or "auto"
        "auto" is a 24th of the rows, from 32 to 256.
    learning_rate : float
        AdamW's, before warm-up and decay.
    muon_rate : float
        The head's hidden matrices take Muon's steps, at this multiple of the learning rate.
        0 for AdamW's.
    decay_rate : float
        The learning rate is multiplied by this over every ``decay_steps`` steps.
    decay_steps : int
        The steps over which the learning rate falls by ``decay_rate``.
    warmup_steps : int
        The steps over which the learning rate first rises.
    beta2 : float
        AdamW's decay of the squared gradients.
    epsilon : float
        AdamW's guard against dividing by zero.
    weight_decay : float
        Decoupled decay of the layers' weights.
    embedding_decay : float
        Decoupled decay of the embeddings and curves.
    averaging : bool
        Predict with a running average of the weights.
    calibrate : bool
        Fit a temperature for the probabilities on the held-out rows.
    scale_target : bool
        Standardise a regression target.
    column_types : dict or Schema
        Kinds for the columns that should not be guessed, by name or an array's position:
        "number", "category", "boolean", "date", "time", "duration", "text", "private" or "ignore".
        A "category" keeps its names in a saved model; a "private" one is stored as hashes.
        A ``Schema`` from ``Schema.infer`` fixes how all of them are read.
    categorical_features : None, or a list of names, of positions, or of flags
        Columns that are categories, whatever they hold: short for ``column_types``.
    class_weight : None, "balanced" or dict
        Each class's weight in the loss. The probabilities are then those of the weighted table;
        to keep them true, leave this out and choose a threshold.
    stop_on : None or a metric's name
        What picks the best epoch, in place of the loss: "roc_auc", "average_precision", "brier",
        "accuracy", "balanced_accuracy" or "mae".
    keep_case : bool
        Keep apart categories that differ only in letter case, such as genotypes.
    cv : None, int, Validation, scikit-learn splitter, or list of (train, held-out) rows
        The rows that members hold out. None: stratified, or by the ``groups`` given to ``fit``.
        A ``Validation`` is a rule, drawn with ``members`` and ``validation_fraction``. Anything
        else fixes the folds: members take them in turn, and there is at least a member a fold.
    time_limit : None or float
        Seconds for ``fit``. When they are up, it keeps its best so far and sets ``timed_out_``.
    device : "auto", "cpu", "cuda" or "cuda:N"
        "auto" takes a GPU if there is one.
    precision : "float32" or "bfloat16"
        In training. Hardware without bfloat16 gets float32 and a warning.
    verbose : bool
        Show a progress bar.
    random_state : None, int or RandomState
        The seed. A fit draws from its own generators, never from the global ones.

    Attributes
    ----------
    recipe_ : Recipe
        The parameters as they were fitted. ``set_params`` changes nothing until the next ``fit``.
    schema_ : Schema
        How each column is read.
    oof_predictions_ : ndarray
        For each training row, the probabilities or the value from the members that held it out,
        and NaN if none did. With ``X_val``, for each of its rows. Early stopping chose on these
        rows, so their score is a little kind. Neither a pickle nor ``save_model`` keeps them.
    feature_importances_ : ndarray
        Each input column's share of how far the outputs move with its tokens, to first order, on
        a sample of the training rows. Permutation importance on new rows says more.
    n_rows_held_ : int
        The training rows that the model holds, as keys and targets, also once it is saved.
    history_ : list of dict
        Each epoch's training and validation loss, and with ``stop_on`` its validation error.
    timed_out_ : bool
        Whether ``time_limit`` ended the training.
    runtime_ : dict
        The device, precision and kernels that trained it.
"""
