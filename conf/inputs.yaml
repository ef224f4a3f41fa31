# What a model's `input` names: the transformer that prepares the table for it.
raw: null
label_encoded: {_target_: tabtranselu.baselines.inputs.LabelEncoded}
one_hot: {_target_: tabtranselu.baselines.inputs.OneHot}
native: {_target_: tabtranselu.baselines.inputs.Native}
