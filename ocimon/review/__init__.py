"""This package gathers the monthly capacity review, for its page and for its workbook."""
