"""The Streamlit side of the reports."""
