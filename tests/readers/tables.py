"""Opens the files of two ranks of the case `levels`."""

import hatchet
import pandas
import thicket

FINEST = "advance[level=2]"

table = pandas.read_csv("run.csv").set_index("name")
assert table.loc[FINEST, "calls"] == 24 and table.loc[FINEST, "ranks"] == 2
assert table["total_s"].dtype == float and table["error_s"].isna().all()
assert pandas.read_csv("run.steps.csv").query("name == @FINEST")["items"].tolist() == [3200] * 3

frame = hatchet.GraphFrame.from_caliper("run.hatchet.json")
finest = frame.dataframe.query("name == @FINEST")
assert finest.index.get_level_values("rank").tolist() == [0, 1] and finest["count"].tolist() == [12, 12]
assert abs(frame.dataframe["time"].sum() - table["self_s"].sum()) < 1e-6
assert FINEST in frame.tree() and [root.frame["name"] for root in frame.graph.roots] == ["evolve"]

ensemble = thicket.Thicket.from_caliper("run.hatchet.json")
assert ensemble.metadata["mesh"].tolist() == ["64 × 64"] and FINEST in ensemble.dataframe["name"].tolist()
