"""Validation of parameters, labels and matrices; errors name cause and remedy."""

from ._labels import (
    UNLABELED,
    check_scoring_labels,
    encode_groups,
    encode_labels,
    is_unlabeled,
    split_labels,
)
from ._matrices import (
    check_indices,
    copy_if_shared,
    describe_entry,
    has_unit_row_maxima,
    is_read_only_memory_map,
    to_canonical_csr,
    to_sparse_interface,
)
from ._parameters import (
    check_flag,
    check_generator,
    check_integer,
    check_option,
    check_real,
    check_sample_indices,
    check_scorer,
    check_verbose,
    check_workers,
    clone_component,
    is_estimator,
    is_real,
    make_workers,
    raise_invalid_parameter,
    to_value_list,
)
from ._sizes import check_limit, count_samples, materialize
