"""Writes the list of the operators whose results a recording need not hold, from the operator table in the docs.

python app/python/known_operators.py
"""

import re
from pathlib import Path

HERE = Path(__file__).resolve().parent

# These are seen only at the dispatcher, so no other format brings them into the table.
DISPATCH_FORMS = """
    _is_all_true _is_any_true _linalg_check_errors _linalg_solve_ex _local_scalar_dense _reshape_alias as_strided
    lift_fresh_copy nextafter nll_loss_forward nll_loss2d_forward promote_types unsafe_split_with_sizes
    _scaled_dot_product_flash_attention_for_cpu
    _fused_dropout _scaled_dot_product_cudnn_attention _scaled_dot_product_efficient_attention
    _scaled_dot_product_flash_attention _thnn_fused_gru_cell _thnn_fused_lstm_cell cudnn_batch_norm
    _log_softmax_backward_data _softmax_backward_data elu_backward gelu_backward leaky_relu_backward
    mse_loss_backward select_backward sigmoid_backward silu_backward slice_backward softplus_backward
    tanh_backward threshold_backward
"""


def names_in_table(markdown: str) -> set[str]:
    names: set[str] = set()
    for line in markdown.splitlines():
        cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        if len(cells) == 6 and cells[0].startswith("`"):
            names.update(re.findall(r"`(\w+)`", cells[4]))
        elif len(cells) == 2 and cells[0].startswith("PyTorch"):
            names.update(re.findall(r"`(\w+)`", cells[1]))
    return names


def known_operators() -> str:
    names = names_in_table((HERE.parent.parent / "docs" / "operators.md").read_text(encoding="utf-8"))
    return "".join(f"{name}\n" for name in sorted(names | set(DISPATCH_FORMS.split())))


if __name__ == "__main__":
    (HERE / "backstep" / "pytorch" / "known_operators.txt").write_text(known_operators())
