"""The Radiomics panel: every feature at each time point, with its change."""
