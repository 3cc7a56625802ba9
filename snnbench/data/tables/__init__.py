"""From text or a workbook to named columns of cells."""
