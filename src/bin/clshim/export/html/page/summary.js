function showSummary() {}
