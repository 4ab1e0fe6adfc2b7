from PySide6.QtCore import Qt

from tests.ui.cohort_user import fill


def test_every_name_and_number_has_room_at_the_default_width(user, demo_copy):
    user.drop(demo_copy("anal"))
    user.settle()
    panel = user.panel("Radiomics")
    user.settle()
    table, metrics = panel.table, panel.table.fontMetrics()
    assert table.header().length() <= table.viewport().width()
    for item in table.rows.values():
        cell = table.visualRect(table.indexFromItem(item, 0))
        assert cell.contains(metrics.boundingRect(cell, Qt.TextFlag.TextWordWrap, item.text(0)))
        for place in range(1, table.columnCount()):
            assert metrics.horizontalAdvance(item.text(place)) < table.columnWidth(place)

    fill(user, panel.search, "long run high merged")
    (row,) = (item for item in table.rows.values() if not item.isHidden())
    assert row.text(0) == "Long run high grey level emphasis"
    user.click(table.viewport(), table.visualItemRect(row).center())
    user.settle()
    assert "IBSI 3KUM" in panel.meaning.text()
    panel.noise.trigger()
    user.settle()
    value, noise = map(float, row.text(1).split("\n±"))
    assert 0 < noise < value
    user.screenshot("radiomics-noise")
